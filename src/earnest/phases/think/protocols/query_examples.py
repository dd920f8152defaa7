"""The worked questions that come before a run's own: some tables, then each task with its reply.

There is one for each common shape of query, as a small model keeps to the shapes that it has been shown.
Where a task has a word that the tables lack, the reply first says whether a column means the same.
"""


def _query(thought: str, sql: str) -> str:
    return f"{thought}\n```sql\n{sql}\n```"


def _refusal(thought: str, reason: str) -> str:
    return f'{thought}\n```python\ngive_up("{reason}")\n```'


_BIRDS = """\
Table sightings has "Seen" DATE, "site_id" DOUBLE, "Species" TEXT ('Heron', 'Wren'), "Birds" DOUBLE, \
"Watch hours" DOUBLE.
Table sites has "id" DOUBLE, "name" TEXT ('Long Fen', 'High Moor'), "habitat" TEXT ('wetland', 'heath')."""

_TICKETS = """\
Table tickets has "day" DATE, "film" TEXT ('Tides', 'Red Sky'), "seats" DOUBLE, "price" DOUBLE."""

EXAMPLES = [
    (
        _BIRDS,
        [
            (
                "How many more herons than wrens were seen in 2021?",
                _query(
                    'It is the sum of "Birds" for herons, less that for wrens, both in 2021.',
                    """SELECT sum("Birds") FILTER ("Species" = 'Heron') - sum("Birds") FILTER ("Species" = """
                    """'Wren') FROM sightings WHERE year("Seen") = 2021""",
                ),
            ),
            (
                "Which volunteer saw the most birds?",
                _refusal("No: the volunteer is not recorded.", "The tables do not record the volunteer."),
            ),
            (
                "Which wetland site has the highest average count of birds?",
                _query(
                    'Join the sites, keep the wetland, group by "name", and order by the average of "Birds".',
                    """SELECT "name" FROM sightings JOIN sites ON sites."id" = sightings."site_id" WHERE """
                    """"habitat" = 'wetland' GROUP BY "name" ORDER BY avg("Birds") DESC LIMIT 1""",
                ),
            ),
            (
                "What is the best we did in birds per hour at Long Fen?",
                _query(
                    'Join the sites, keep Long Fen, and take the highest "Birds" over "Watch hours".',
                    """SELECT max("Birds" / "Watch hours") FROM sightings JOIN sites ON sites."id" = """
                    """sightings."site_id" WHERE "name" = 'Long Fen'""",
                ),
            ),
            (
                "How many wrens were nesting?",
                _refusal("No: nesting is not recorded.", "The tables do not record nesting."),
            ),
            (
                "What percentage of sightings were on a Monday or a Friday?",
                _query(
                    "It is the count of rows on those days, over the count of all rows.",
                    """SELECT 100 * count(*) FILTER (dayname("Seen") IN ('Monday', 'Friday')) / count(*) """
                    "FROM sightings",
                ),
            ),
        ],
    ),
    (
        _TICKETS,
        [
            (
                "Which film earned the most?",
                _query(
                    'Yes: what it earned is "seats" times "price". Group by "film", and order by that sum.',
                    'SELECT "film" FROM tickets GROUP BY "film" ORDER BY sum("seats" * "price") DESC LIMIT 1',
                ),
            ),
            (
                "How many seats did the busiest day have?",
                _query(
                    'Group by "day", sum "seats", and take the highest of those sums.',
                    'SELECT sum("seats") FROM tickets GROUP BY "day" ORDER BY 1 DESC LIMIT 1',
                ),
            ),
            (
                "What did it cost us to screen Tides?",
                _refusal(
                    'No: "price" is what we were paid, and our cost is not recorded.',
                    "The table does not record costs.",
                ),
            ),
            (
                "How did the seats sold change from May to June?",
                _query(
                    'Yes: the seats sold are "seats". It is their sum in June, less their sum in May.',
                    'SELECT sum("seats") FILTER (month("day") = 6) - sum("seats") FILTER (month("day") = 5) '
                    "FROM tickets",
                ),
            ),
        ],
    ),
]
