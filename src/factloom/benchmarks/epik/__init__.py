"""EpiK-Eval (Prato et al.): can a model join up a story that it read in pieces?"""
