"""The phases of a run, by the labels that its bar shows."""

WRITING = "Writing questions"
BEFORE = "Testing the untrained model"
QUIZ = "The model quizzes itself"
TRAINING = "Training"
AFTER = "Testing the taught model"
