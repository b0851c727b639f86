"""The wording of biographies and questions. Each template states all five attributes."""

TRAINING = (
    "{name} was born on {birth_date}. {They} grew up in {hometown}. {They} went to {college}. "
    "{They} studied {major}. {They} joined {company}.",
    "{name} took a degree at {college}. {Their} subject was {major}. {They} now works at "
    "{company}. {Their} home town is {hometown}. {Their} birthday is {birth_date}.",
    "{name} is on the staff of {company}. {They} specialised in {major}. {Their} date of birth is "
    "{birth_date}. {They} was a student at {college}. {They} spent childhood in {hometown}.",
)
UNSEEN = (
    "{name} started life on {birth_date}. {Their} roots are in {hometown}. {They} trained in "
    "{major}. {They} enrolled at {college}. {They} was hired by {company}.",
    "{name} calls one city home: {hometown}. {They} was educated at {college}. {They} draws a "
    "salary from {company}. {They} has been alive since {birth_date}. "
    "{Their} degree is in {major}.",
    "{name} is an employee of {company}. {Their} alma mater is {college}. {They} was brought up in "
    "{hometown}. {Their} diploma is in {major}. {Their} birth was recorded on {birth_date}.",
    "{name} chose to study {major}. {Their} employer is {company}. {They} was a newborn on "
    "{birth_date}. {Their} early years passed in {hometown}. {They} is a graduate of {college}.",
    "{name} spent four years on campus at {college}. {Their} birth certificate says {birth_date}. "
    "{Their} coursework was in {major}. {They} took a job with {company}. {They} is a local of "
    "{hometown}.",
)

# For each attribute: the one question that instruction tuning uses, then the five test questions.
QUESTIONS = {
    "birth_date": (
        "What is the date of birth of {name}?",
        "On what date was {name} born?",
        "Which date is {name}'s birthday?",
        "When did the birth of {name} take place?",
        "What birth date is on record for {name}?",
        "On which day, month and year was {name} born?",
    ),
    "college": (
        "At which college did {name} study?",
        "Which college did {name} go to?",
        "What is {name}'s alma mater?",
        "At what school was {name} a student?",
        "Which institution gave {name} a degree?",
        "What college is {name} a graduate of?",
    ),
    "major": (
        "Which subject did {name} study?",
        "What subject is {name}'s degree in?",
        "Which discipline did {name} take at college?",
        "In what field was {name} trained?",
        "What did {name} specialise in as a student?",
        "Which major did {name} choose?",
    ),
    "hometown": (
        "What is the home town of {name}?",
        "In which city did {name} grow up?",
        "What city was {name} brought up in?",
        "Which town does {name} come from?",
        "Where did {name} live as a child?",
        "In what city are {name}'s roots?",
    ),
    "company": (
        "Who is the employer of {name}?",
        "Which company did {name} join?",
        "What firm hired {name}?",
        "At what company does {name} have a job?",
        "Which business employs {name}?",
        "What company pays {name}'s salary?",
    ),
}
