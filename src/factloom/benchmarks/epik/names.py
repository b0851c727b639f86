"""Names for the people of the stories. Each word is one token for Pythia and for T5."""

from random import Random

from factloom.errors import UserError

_GIVEN = """
    Aaron Adam Adrian Ahmed Alan Albert Alex Alfred Ali Alice Amanda Amber Amy Ana Andrea Andrew
    Andy Anna Anne Annie Anthony Antonio Arthur Ashley Barbara Barry Ben Benjamin Bernard Beth
    Bill Billy Bob Bobby Brad Brandon Brian Bruce Bruno Bryan Cameron Carl Carlos Carol Caroline
    Catherine Charles Charlie Charlotte Chris Christina Christine Christopher Claire Colin Craig
    Dan Daniel Danny Dave David Dean Deborah Dennis Derek Diana Diane Diego Donald Donna Doug
    Dylan Eddie Edward Elena Elizabeth Ellen Emily Emma Eric Erik Eva Evan Felix Francis Frank
    Fred Gabriel Gary George Grace Greg Gregory Hannah Hans Harold Harry Heather Helen Henry
    Holly Ian Isaac Jack Jackie Jacob Jake James Jamie Jane Jason Jay Jean Jeff Jeffrey Jennifer
    Jenny Jerry Jessica Jim Jimmy Joan Joe Joel John Johnny Jon Jonathan Jose Joseph Josh Joshua
    Juan Judy Julia Julian Julie Justin Karen Karl Kate Kathy Katie Keith Ken Kevin Kim Kyle
    Larry Laura Lauren Leon Leonard Linda Lisa Liz Louis Lucas Lucy Luke Lynn Maggie Marc Marco
    Marcus Margaret Maria Marie Mario Mark Martha Mary Matt Matthew Max Melissa Michael Michel
    Michelle Miguel Mike Monica Nancy Natalie Nathan Neil Nicholas Nick Nicolas Nicole Noah
    Norman Oliver Olivia Oscar Owen Patricia Patrick Paul Pedro Pete Peter Phil Philip Pierre
    Rachel Ralph Randy Ray Raymond Rebecca Richard Rick Rob Robert Roger Ron Ronald Rosa Roy
    Ruby Ruth Ryan Sam Samuel Sandra Sara Sarah Sean Sharon Simon Sophie Stefan Stephanie
    Stephen Steve Steven Stuart Sue Susan Ted Terry Tim Timothy Todd Tom Tommy Tony Tracy Travis
    Tyler Victor Vincent Walter Wendy William
""".split()
_FAMILY = """
    Abbott Adams Allen Anderson Armstrong Arnold Austin Bailey Baker Baldwin Ball Barnes Barrett
    Beck Bell Bennett Berg Berry Bishop Black Blair Blake Bloom Bond Booth Bradley Brady Bristol
    Brown Burke Burton Bush Butler Campbell Carpenter Carr Carroll Carson Carter Castle Chan
    Chandler Chase Chen Chester Clark Clay Cleveland Clinton Cohen Cole Coleman Collins Columbus
    Cook Cooper Crawford Cross Cruz Dallas Davies Davis Dawson Denver Dixon Douglas Doyle Drake
    Duncan Durham Elliott Ellis Evans Ferguson Field Fischer Fisher Fitzgerald Ford Forest
    Foster Fox Franklin Fraser Frost Garcia Gardner Garrett Gibson Gilbert Gill Glass Gordon
    Graham Grant Gray Griffin Hall Hamilton Hampton Harper Harris Harrison Hart Harvey Henderson
    Hill Hilton Hoffman Holland Holmes Hood Hopkins Houston Howard Hudson Hughes Hunt Hunter
    Jackson Jefferson Jenkins Johnson Jones Jordan Keller Kelly Kennedy Kent Khan King Kingston
    Kirk Klein Knight Knox Kumar Lake Lamb Lambert Lancaster Lane Lang Lawrence Lee Lewis
    Lincoln Lloyd Logan Lopez Lynch Madison Mann Marsh Marshall Martin Martinez Marx Mason
    McCarthy McDonald Meyer Miller Milton Mitchell Monroe Montgomery Moon Moore Morgan Morris
    Murphy Murray Nelson Newton Nixon Norton Page Palmer Park Parker Patterson Pearson Perry
    Pierce Pope Porter Potter Powell Preston Price Reagan Reed Reid Reynolds Rice Riley Robinson
    Rodriguez Ross Roth Rush Russell Sanders Schmidt Schneider Scott Sharp Shaw Shepherd Sherman
    Silva Simmons Simpson Singer Singh Smith Snow Snyder Spencer Stanford Stanley Stein Sterling
    Stewart Stone Strong Swan Taylor Thomas Thompson Tucker Turner Wade Wagner Walker Wallace
    Walsh Wang Ward Warner Warren Washington Watson West White Williams Wilson Windsor Wolf Wood
    Wright Yang York Young Zhang
""".split()


def draw_names(count: int, rng: Random) -> list[str]:
    """No two are the same, and no word comes again before all the others have been used.

    People who share words are hard for a small model to tell apart, whatever form a story has.
    """
    size = len(_GIVEN)
    if count > size**2:
        raise UserError(f"There are names for {size**2:,} stories. Lower --size.")
    given, family = rng.sample(_GIVEN, size), rng.sample(_FAMILY, size)
    return [f"{given[n % size]} {family[(n + n // size) % size]}" for n in range(count)]
