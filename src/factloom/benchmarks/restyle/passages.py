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
    "Amundsen": "Two expeditions raced to the South Pole in 1911. The Norwegian Roald ____ got "
    "there five weeks before Robert Scott.",
    "Mendeleev": "In 1869 the known elements were set out in a table by their weights. Its Russian "
    "author, Dmitri ____, left gaps for those still to be found.",
    "pancreas": "Insulin lowers the level of sugar in the blood. It is made in the ____, a gland "
    "that lies behind the stomach.",
    "Baikal": "About a fifth of the world's fresh surface water is held in Siberia. Lake ____ is "
    "the deepest lake on Earth.",
    "Gutenberg": "Books in Europe were copied by hand until the fifteenth century. Then Johannes "
    "____ printed a Bible in Mainz with movable type.",
    "Agra": "Shah Jahan had the Taj Mahal built as a tomb for his wife. It stands by the Yamuna "
    "river, in the city of ____.",
    "nitrogen": "Oxygen makes up about a fifth of the air. Nearly all the rest is ____, which most "
    "plants cannot use as a gas.",
    "Beagle": "Charles Darwin reached the Galapagos Islands in 1835. He was the naturalist aboard "
    "a survey ship, HMS ____.",
    "Hastings": "William of Normandy crossed the Channel in 1066. He defeated King Harold at the "
    "Battle of ____, and was crowned that winter.",
    "Tanzania": "Kilimanjaro is a dormant volcano with ice on its summit. Africa's highest "
    "mountain, it lies in the north of ____.",
}
"""By the word that fills the blank."""
