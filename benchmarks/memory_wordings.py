"""Model-written wordings for the memory benchmark. Tune on the practice ones only.

Each shape has wordings that the tools can answer, then near misses that ask for what no tool gives.
"""

TEST = {
    "cost": (
        [
            "I'm paying in {currency}. What do I owe for {count} {item}s?",
            "Quote me {count} {item}s, in {currency}.",
            "How expensive are {count} {item}s when billed in {currency}?",
            "Our branch wants {count} of the {item}; give the cost in {currency}.",
            "What is the {currency} value of {count} {item}s at list price?",
        ],
        [
            "How much tax is there in {currency} on {count} {item}s?",
            "When could you deliver {count} {item}s?",
        ],
    ),
    "city": (
        [
            "Whose order is {order}, and what city do they live in?",
            "Name the city that the purchaser of {order} calls home.",
            "Where is the customer of order {order} from?",
            "We are posting a letter to the customer on {order}. To which city?",
            "Check order {order} and report the customer's location.",
        ],
        [
            "What did the customer pay for order {order}?",
            "What language does the customer who placed order {order} speak?",
        ],
    ),
    "gap": (
        [
            "By how many people is {larger} bigger than {smaller}?",
            "What is the population of {larger} minus the population of {smaller}?",
            "How many more citizens are there in {larger} compared with {smaller}?",
            "Tell me the lead that {larger} has over {smaller} in inhabitants.",
            "{larger} is more populous than {smaller}. By what number?",
        ],
        [
            "How much more rain falls in {larger} than in {smaller}?",
            "How many more shops are open in {larger} than in {smaller}?",
        ],
    ),
    "pay": (
        [
            "How big is this week's paycheck for {name}?",
            "What amount should we transfer to {name} for the hours worked?",
            "From hours and grade, compute what {name} is due this week.",
            "What does {name} take in gross wages for the week?",
            "I need this week's earnings figure for {name}.",
        ],
        ["On what date was {name} hired?", "What expenses has {name} claimed this week?"],
    ),
}
UNRELATED = [
    "Translate this letter into French.",
    "Who won the match on Saturday?",
    "How much disk space is left on the server?",
    "Cancel my subscription.",
]

PRACTICE = {
    "cost": (
        [
            "In {currency}, what is the bill for {count} {item}s?",
            "I want {count} of your {item}. Tell me the price in {currency}.",
            "Work out what {count} pieces of {item} sell for, expressed in {currency}.",
            "How much would I pay in {currency} for {count} of the {item}?",
            "Give me the total, in {currency}, for an order of {count} x {item}.",
            "A client wants a quote in {currency}: {item}, {count} units.",
            "We are buying the {item}, {count} of them. What does that come to in {currency}?",
            "Price {count} {item}s and convert the amount to {currency}.",
            "What would {count} {item}s set me back in {currency}?",
            "Convert the price of {count} {item}s to {currency}.",
            "We need {count} of the {item}. How much is that in {currency}?",
            "Invoice amount in {currency} for the {item}, quantity {count}, please.",
            "If a shop buys {count} {item}s, what does it spend in {currency}?",
        ],
        [
            "What does it cost in {currency} to insure {count} units of the {item}?",
            "How long does it take to make {count} units of the {item}?",
            "What is the delivery fee in {currency} for {count} {item}s?",
            "What is the import duty, in {currency}, on {count} units of the {item}?",
            "How many kilograms do {count} units of the {item} weigh?",
            "What discount in {currency} do we give on {count} {item}s?",
            "How many boxes are needed to pack {count} {item}s?",
        ],
    ),
    "city": (
        [
            "Tell me the town of the person who bought {order}.",
            "Which city is order {order}'s customer from?",
            "For {order}, where is the client located?",
            "Where does the buyer of order {order} live?",
            "Order {order}: find its customer and tell me their city.",
            "I need the home city of whoever made order {order}.",
            "In what city is the customer behind {order} based?",
            "Look up who ordered {order}, then say which city they are in.",
            "Order {order} was placed by someone living where?",
            "Find the city of the customer on order {order}.",
            "Which town should I visit to meet the customer of {order}?",
            "Tell me where the person behind order {order} resides.",
            "The customer for {order} is in which city?",
        ],
        [
            "How old is the customer who placed order {order}?",
            "Give me the email address of the buyer of {order}.",
            "Which courier is carrying order {order}?",
            "What is the phone number of the customer who placed order {order}?",
            "On which day will order {order} reach the customer?",
            "What is the surname of the customer who placed order {order}?",
            "How many items are in order {order}?",
        ],
    ),
    "gap": (
        [
            "How much bigger is the population of {larger} than that of {smaller}?",
            "Find the gap in the number of people living in {larger} and {smaller}.",
            "{smaller} is smaller than {larger} by how many people?",
            "By how much does the population of {larger} exceed that of {smaller}?",
            "What is the difference in population between {larger} and {smaller}?",
            "{larger} has how many more residents than {smaller}?",
            "How many fewer inhabitants does {smaller} have than {larger}?",
            "Subtract the population of {smaller} from the population of {larger}.",
            "How far ahead of {smaller} is {larger} in population?",
            "{larger} outnumbers {smaller} by how many inhabitants?",
            "Take the population of {larger} and subtract that of {smaller}.",
            "Compare the populations of {larger} and {smaller}: what is the difference?",
            "How many extra residents does {larger} have over {smaller}?",
        ],
        [
            "How many more cars are registered in {larger} than in {smaller}?",
            "How much warmer is {larger} than {smaller}?",
            "How many people moved from {larger} to {smaller}?",
            "How many more schools are there in {larger} than in {smaller}?",
            "How many kilometres is it from {larger} to {smaller}?",
            "How many more hospitals does {larger} have than {smaller}?",
            "How much older is {larger} than {smaller}?",
        ],
    ),
    "pay": (
        [
            "What is the salary of {name} for the week just worked?",
            "Tell me how much money {name} gets this week.",
            "Total up {name}'s earnings from the hours logged.",
            "How much do we owe {name} for this week's hours?",
            "Calculate the weekly wages of {name}.",
            "What did {name} earn this week?",
            "Payroll needs the amount due to {name} for the week.",
            "Going by the timesheet, what should {name} be paid?",
            "What goes on the payslip of {name} this week, before tax?",
            "Work out this week's pay for {name}.",
            "How much has {name} made from the hours on the timesheet?",
            "{name} is asking what their wages come to this week.",
            "Give me the earnings of {name} for the week.",
        ],
        [
            "What bonus does {name} get this year?",
            "What is the pension contribution of {name} for this week?",
            "Who is the manager of {name}?",
            "How much tax is withheld from the pay of {name} this week?",
            "How many days of holiday does {name} have left?",
            "How much sick leave has {name} taken this year?",
            "What is the bank account of {name}?",
        ],
    ),
}
PRACTICE_UNRELATED = [
    "Reset the password of the admin account.",
    "What is the share price of Acme today?",
    "Will it rain in Lisbon tomorrow?",
    "Book a meeting room for 3 people on Friday.",
    "What was our revenue last quarter?",
    "How many support tickets are open?",
]
