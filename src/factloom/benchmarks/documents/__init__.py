"""Real documents of several kinds, with people's questions, and search as the rival."""
