"""Make formatted texts and drills with `datasets.map`, for a trainer of your own."""

from datasets import Dataset

import factloom

documents = Dataset.from_dict(
    {
        "title": ["Vell Bridge", "Lake Orn"],
        "text": ["Vell Bridge was built in 1888 by Ana Roe.", "Lake Orn is 40 metres deep."],
    }
)

for epoch in range(2):
    seeded = {"seed": epoch}
    texts = documents.map(factloom.reformat_batch, batched=True, fn_kwargs=seeded)
    drills = documents.map(
        factloom.drill_batch, batched=True, fn_kwargs=seeded, remove_columns=documents.column_names
    )
    # Train on the texts with loss everywhere, and on the drills with loss on the answer alone.
    print(texts[0]["text"], *(f"{row['question']} {row['answer']}" for row in drills), sep="\n")
