"""Wiki2023-film (Jiang et al.): real articles about recent films, with questions."""
