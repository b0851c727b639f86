"""The names and attribute values from which people are drawn."""


def _items(text: str) -> tuple[str, ...]:
    return tuple(" ".join(item.split()) for item in text.split(","))


GIVEN_NAMES = {
    "She": _items(
        """Abigail, Adele, Alma, Amara, Anita, Beatrice, Bianca, Carmen, Celia, Clara, Daphne,
        Delia, Edith, Elena, Esther, Farah, Fiona, Greta, Hannah, Hazel, Imogen, Ingrid, Irene,
        Joyce, Judith, Leila, Lydia, Mabel, Marta, Miriam, Nadia, Nora, Olga, Paula, Priya, Rosa,
        Selma, Tessa, Vera, Yvonne"""
    ),
    "He": _items(
        """Aaron, Alvin, Anton, Bernard, Bruno, Caleb, Cedric, Conrad, Damian, Dennis, Edgar,
        Elias, Felix, Gordon, Harvey, Hugo, Isaac, Ivan, Jasper, Jonas, Kenji, Leon, Lionel, Malik,
        Marcus, Milton, Nathan, Omar, Oscar, Pablo, Quentin, Rafael, Roland, Samir, Simon, Tobias,
        Victor, Walter, Xavier, Yusuf"""
    ),
}
SURNAMES = _items(
    """Abbott, Acosta, Adler, Ashby, Baines, Barlow, Becker, Bishop, Brandt, Calder, Castro, Chen,
    Conway, Crane, Dalton, Decker, Doyle, Duarte, Eaton, Ellery, Farrow, Fischer, Fontaine, Frost,
    Garner, Gould, Gupta, Haas, Harlow, Holt, Ibarra, Ingram, Jansen, Jarvis, Kane, Keller, Kovac,
    Lambert, Larsen, Lowell, Maddox, Marsh, Mercer, Moreau, Nash, Novak, Oakley, Okafor, Ortega,
    Pace, Petrov, Pike, Quill, Quinn, Rahman, Reeve, Rossi, Rowan, Sato, Sayer, Sloane, Stern,
    Tanaka, Thorne, Tran, Underhill, Upton, Vance, Varga, Voss, Wade, Weiss, Whitaker, Wolfe,
    Yates, Yoon, Young, Zamora, Zeller, Zhou"""
)
MONTHS = _items(
    """January, February, March, April, May, June, July, August, September, October, November,
    December"""
)
# No two colleges share a first word: "University of" would let the probe guess the first token.
COLLEGES = _items(
    """Amherst College, Auburn University, Baylor University, Bowdoin College, Brown University,
    Carleton College, Clemson University, Colgate University, Columbia University, Cornell
    University, Dartmouth College, Davidson College, Drexel University, Duke University, Emory
    University, Fordham University, Georgetown University, Grinnell College, Harvard University,
    Howard University, Kenyon College, Lehigh University, Marquette University, McGill University,
    Northwestern University, Oberlin College, Oxford University, Pomona College, Princeton
    University, Purdue University, Reed College, Rice University, Rutgers University, Stanford
    University, Syracuse University, Temple University, Tufts University, Vanderbilt University,
    Williams College, Yale University"""
)
MAJORS = _items(
    """Accounting, Agriculture, Anthropology, Archaeology, Architecture, Astronomy, Biology, Botany,
    Chemistry, Civil Engineering, Classics, Computer Science, Dance, Economics, Education,
    Finance, Forestry, French, Genetics, Geography, Geology, History, Journalism, Law, Linguistics,
    Mathematics, Medicine, Music, Neuroscience, Nursing, Nutrition, Pharmacy, Philosophy, Physics,
    Political Science, Psychology, Sociology, Statistics, Theatre, Zoology"""
)
HOMETOWNS = _items(
    """Akron, Albany, Anchorage, Atlanta, Austin, Baltimore, Boise, Boston, Buffalo, Charleston,
    Chicago, Cleveland, Dallas, Denver, Detroit, El Paso, Fresno, Hartford, Honolulu, Houston,
    Kansas City, Las Vegas, Louisville, Memphis, Miami, Milwaukee, Nashville, New Orleans, Oakland,
    Omaha, Orlando, Phoenix, Pittsburgh, Portland, Reno, Richmond, Sacramento, Seattle, Tampa,
    Tucson"""
)
COMPANIES = _items(
    """Adobe, Airbus, Amazon, Apple, Bayer, Boeing, Canon, Caterpillar, Chevron, Cisco, Costco,
    Dell, Delta Air Lines, Disney, FedEx, Ford, Goldman Sachs, Google, Honda, IBM, Intel, Kodak,
    Lockheed Martin, Marriott, Merck, Microsoft, Netflix, Nike, Nokia, Oracle, Pfizer, Philips,
    Samsung, Siemens, Sony, Starbucks, Toyota, Verizon, Visa, Walmart"""
)
