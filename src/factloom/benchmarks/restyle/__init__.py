"""The qualitative study of Zhou and Zhang: fill a blank in a passage, and in a story made of it."""
