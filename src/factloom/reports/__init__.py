"""Tables, plots and HTML, made from what a run stored. No torch."""
