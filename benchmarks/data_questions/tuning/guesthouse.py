"""A guesthouse's rooms and bookings."""

import random
from collections import Counter
from statistics import mean

from ..question import Folder, Question
from ._rows import days_after, excess, top, totals

rng = random.Random(4303)

RATES = {"Single": 60, "Double": 90, "Family": 125, "Suite": 170}

rooms = [
    {
        "RoomID": f"R{floor}{door:02}",
        "RoomType": rng.choices(list(RATES), [3, 5, 2, 2])[0],
        "Floor": floor,
        "View": rng.choice(["Sea", "Garden", "Street"]),
    }
    for floor in (1, 2, 3)
    for door in range(1, 11)
]


def stays(room):
    """The room's bookings, which never overlap."""
    day = days_after("2025-03-01", rng.randint(0, 30))
    while day <= "2025-09-30":
        nights = rng.randint(1, 9)
        yield {
            "RoomID": room["RoomID"],
            "CheckIn": day,
            "Nights": nights,
            "NightlyRate": RATES[room["RoomType"]] + rng.randint(-10, 25),
            "Channel": rng.choices(["Website", "Phone", "Agency", "Walk-in"], [5, 3, 3, 1])[0],
            "GuestCountry": rng.choice(["Germany", "France", "Ireland", "Spain", "Canada", "Norway"]),
        }
        day = days_after(day, nights + rng.randint(3, 45))


bookings = [
    {"BookingRef": f"B{number}", **stay}
    for number, stay in enumerate(
        sorted((stay for room in rooms for stay in stays(room)), key=lambda stay: stay["CheckIn"]), 7001
    )
]

room_by_id = {room["RoomID"]: room for room in rooms}
nights_by_channel = totals((booking["Channel"], booking["Nights"]) for booking in bookings)
rates = [booking["NightlyRate"] for booking in bookings]

FOLDER = Folder(
    {"Rooms.csv": rooms, "Bookings.csv": bookings},
    [
        Question(
            "filter",
            "How many bookings came to more than 800 for the whole stay (nights times the nightly rate)?",
            sum(booking["Nights"] * booking["NightlyRate"] > 800 for booking in bookings),
        ),
        Question(
            "group",
            "Which country do we get the most bookings from?",
            top(Counter(booking["GuestCountry"] for booking in bookings)),
        ),
        Question(
            "group",
            "Which booking channel brought in the least money overall?",
            top(
                totals(
                    (booking["Channel"], -booking["Nights"] * booking["NightlyRate"]) for booking in bookings
                )
            ),
        ),
        Question(
            "difference",
            "How many more nights were booked through the website than by phone?",
            excess(nights_by_channel["Website"], nights_by_channel["Phone"]),
        ),
        Question(
            "difference",
            "How much higher is the highest nightly rate we charged than the lowest?",
            excess(max(rates), min(rates)),
        ),
        Question(
            "date",
            "How many bookings had a check-in date in July 2025?",
            sum(booking["CheckIn"].startswith("2025-07") for booking in bookings),
        ),
        Question(
            "join",
            "On average, how many nights is a booking for a sea view room?",
            mean(booking["Nights"] for booking in bookings if room_by_id[booking["RoomID"]]["View"] == "Sea"),
        ),
        Question(
            "join",
            "Which type of room earned us the most in total?",
            top(
                totals(
                    (room_by_id[booking["RoomID"]]["RoomType"], booking["Nights"] * booking["NightlyRate"])
                    for booking in bookings
                )
            ),
        ),
        Question(
            "unanswerable", "How many days before check-in do guests make their booking, on average?", None
        ),
        Question("unanswerable", "What review score do our suites get?", None),
    ],
)
