"""Draft an investment note, and revise it against criteria until a validator in code accepts it.

python examples/investment_note.py [--model MODEL]
"""

from console import flags, watch

from earnest import Agent, Context, Refine

TASK = "Write a short investment note on this company, using only the facts given."
# A made-up company. Every figure in the note must trace to these inputs.
FACTS = {
    "company": "Tidewick Pumps",
    "revenue": "$48 million",
    "revenue_growth": "12%",
    "operating_margin": "9%",
    "net_debt": "$21 million",
    "largest_customer_share_of_revenue": "38%",
}
MOST_WORDS = 120
CRITERIA = [
    "It gives the revenue and its growth.",
    "It names the biggest risk, with the figure behind it.",
    "It ends with 'Recommendation:' and then buy, hold or sell.",
    f"It has at most {MOST_WORDS} words.",
]


def meets_house_style(note: str, ctx: Context) -> bool | str:
    """True, or sentences that tell the model what to change."""
    faults = [
        f"State the {name.replace('_', ' ')}, {ctx.inputs[name]}."
        for name in ("revenue", "revenue_growth")
        if ctx.inputs[name] not in note
    ]
    if "risk" not in note.lower():
        faults.append("Name the biggest risk.")
    _, found, advice = note.lower().rpartition("recommendation:")
    if not (found and advice.strip("* \n").startswith(("buy", "hold", "sell"))):
        faults.append("End with 'Recommendation:' and then buy, hold or sell.")
    if len(note.split()) > MOST_WORDS:
        faults.append(f"Cut it to {MOST_WORDS} words.")
    return " ".join(faults) or True


def build_agent(model, **settings):
    return Agent(model, refine=Refine(criteria=CRITERIA, validator=meets_house_style), **settings)


if __name__ == "__main__":
    watch(build_agent(flags(__doc__).parse_args().model).stream(TASK, inputs=FACTS))
