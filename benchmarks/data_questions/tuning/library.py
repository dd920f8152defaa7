"""A village library's books and loans."""

import random
from collections import Counter

from ..question import Folder, Question
from ._rows import days, days_after, days_between, excess, top

rng = random.Random(4202)

TITLES = [
    f"The {adjective} {noun}"
    for adjective in ["Silent", "Amber", "Hollow", "Distant", "Crooked", "Winter", "Paper", "Salted"]
    for noun in ["Harbour", "Lantern", "Staircase", "Meridian", "Causeway", "Almanac"]
]
AUTHORS = ["Orla Venncroft", "Tobin Ashgrave", "Mirelle Oakhanger", "Casper Thornwell", "Ines Dravenmoor"]

books = [
    {
        "book_id": 100 + number,
        "title": title,
        "author": rng.choice(AUTHORS),
        "genre": rng.choices(["Mystery", "Romance", "Fantasy", "History", "Travel"], [5, 3, 3, 2, 2])[0],
        "pub_year": rng.randint(1975, 2023),
        "pages": rng.randint(120, 720),
    }
    for number, title in enumerate(rng.sample(TITLES, len(TITLES)), 1)
]
loans = [
    {
        "loan_id": 5000 + number,
        "book_id": rng.choice(books)["book_id"],
        "branch": rng.choices(["Central", "Eastgate", "Millbrook"], [5, 3, 2])[0],
        "borrowed_on": day,
        "returned_on": days_after(day, rng.randint(3, 35)),
    }
    for number, day in enumerate(days(rng, "2024-01-02", "2024-11-20", 210), 1)
]

book_by_id = {book["book_id"]: book for book in books}
borrowed = [book_by_id[loan["book_id"]] for loan in loans]
loans_by_branch = Counter(loan["branch"] for loan in loans)

FOLDER = Folder(
    {"books.csv": books, "loans.csv": loans},
    [
        Question(
            "filter",
            "How many of our books were published before 1990 or are longer than 600 pages?",
            sum(book["pub_year"] < 1990 or book["pages"] > 600 for book in books),
        ),
        Question(
            "filter",
            "What's the title of the longest mystery we have?",
            top({book["title"]: book["pages"] for book in books if book["genre"] == "Mystery"}),
        ),
        Question(
            "group",
            "Which author has the most titles in our catalogue?",
            top(Counter(book["author"] for book in books)),
        ),
        Question(
            "difference",
            "How many fewer loans did Millbrook have than Central?",
            excess(loans_by_branch["Central"], loans_by_branch["Millbrook"]),
        ),
        Question(
            "date",
            "How many loans came back more than 21 days after they were borrowed?",
            sum(days_between(loan["borrowed_on"], loan["returned_on"]) > 21 for loan in loans),
        ),
        Question(
            "date",
            "number of loans taken out from the start of June to the end of August 2024",
            sum("2024-06-01" <= loan["borrowed_on"] <= "2024-08-31" for loan in loans),
        ),
        Question(
            "join",
            "How many times were fantasy books borrowed?",
            sum(book["genre"] == "Fantasy" for book in borrowed),
        ),
        Question(
            "join",
            "What is the title of our most borrowed book?",
            top(Counter(book["title"] for book in borrowed)),
        ),
        Question("unanswerable", "What's the average age of the people who borrow romance books?", None),
        Question(
            "unanswerable", "Why do people borrow less from Millbrook than from the other branches?", None
        ),
    ],
)
