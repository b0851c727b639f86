"""Passages in the style of an encyclopedia, each with one well-known fact blanked."""

BLANK = "____"

PASSAGES = {
    "Canberra": "Sydney and Melbourne both claimed the seat of Australia's government. As a "
    "compromise, a new capital named ____ was laid out between them.",
    "Fleming": "In 1928 a mould was seen to kill the bacteria on a culture plate in a London "
    "hospital. Its discoverer, Alexander ____, called the active substance penicillin.",
    "Titan": "Saturn has more known moons than any other planet. The largest, ____, has a dense "
    "atmosphere and lakes of liquid methane.",
    "Vesuvius": "The Roman town of Pompeii lay near the Bay of Naples. It was buried in ash when "
    "Mount ____ erupted in the year 79.",
    "chlorophyll": "Leaves use sunlight to make sugar from water and carbon dioxide. The light is "
    "absorbed by a green pigment called ____.",
    "Danube": "Vienna, Bratislava, Budapest and Belgrade all stand on one river. The ____ rises in "
    "Germany and ends in the Black Sea.",
}
"""By the word that fills the blank."""
