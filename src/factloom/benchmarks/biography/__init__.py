"""Biographies of invented people (Zhu et al., after Allen-Zhu and Li)."""
