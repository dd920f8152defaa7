"""One-step questions about the price files, on a real model, scored against plain Python arithmetic.

python benchmarks/questions.py DATA_FOLDER [--model local] [--practice]
"""

import argparse
import csv
import statistics
from pathlib import Path

from harness import add_arguments, results, states

from earnest import Agent, Limits
from earnest.tools import tables

APPLE, OLD_APPLE, TESLA = "finance-charts-apple.csv", "2014_apple_stock.csv", "tesla-stock-price.csv"
OPERATIONS = {
    "mean": statistics.fmean,
    "median": statistics.median,
    "min": min,
    "max": max,
    "sum": sum,
    "count": len,
}

# These were written before any prompt was tuned. Prompts are tuned on PRACTICE only.
QUESTIONS = [
    (APPLE, "What was the average closing price?", "AAPL.Close", "mean"),
    (APPLE, "What is the highest closing price in the file?", "AAPL.Close", "max"),
    (APPLE, "What was the lowest opening price?", "AAPL.Open", "min"),
    (APPLE, "How many shares were traded in total?", "AAPL.Volume", "sum"),
    (APPLE, "What was the largest volume on a single day?", "AAPL.Volume", "max"),
    (APPLE, "Give me the mean of the adjusted price.", "AAPL.Adjusted", "mean"),
    (APPLE, "What is the median daily high?", "AAPL.High", "median"),
    (APPLE, "How many rows does the table have?", "AAPL.Close", "count"),
    (TESLA, "What was Tesla's average close?", "close", "mean"),
    (TESLA, "What is the maximum of the high column?", "high", "max"),
    (TESLA, "What was the lowest low?", "low", "min"),
    (TESLA, "What is the total trading volume?", "volume", "sum"),
    (TESLA, "What was the smallest daily volume?", "volume", "min"),
    (TESLA, "What was the highest opening price?", "open", "max"),
    (TESLA, "Find the median closing price.", "close", "median"),
    (TESLA, "On average, how many shares were traded per day?", "volume", "mean"),
    (OLD_APPLE, "What was the highest price?", "AAPL_y", "max"),
    (OLD_APPLE, "What is the average of AAPL_y?", "AAPL_y", "mean"),
    (OLD_APPLE, "What is the minimum value of AAPL_y?", "AAPL_y", "min"),
    (OLD_APPLE, "How many prices are recorded?", "AAPL_y", "count"),
]
PRACTICE = [
    (APPLE, "What is the smallest daily low?", "AAPL.Low", "min"),
    (APPLE, "What was the typical volume, on average?", "AAPL.Volume", "mean"),
    (APPLE, "At most, what did the stock open at?", "AAPL.Open", "max"),
    (APPLE, "What is the median of mavg?", "mavg", "median"),
    (APPLE, "Count the trading days.", "AAPL.Close", "count"),
    (APPLE, "How high did the daily high get?", "AAPL.High", "max"),
    (APPLE, "What is the mean opening price?", "AAPL.Open", "mean"),
    (APPLE, "What do the adjusted prices sum to?", "AAPL.Adjusted", "sum"),
    (TESLA, "What is the average daily high?", "high", "mean"),
    (TESLA, "What is the biggest close?", "close", "max"),
    (TESLA, "What is the median volume?", "volume", "median"),
    (TESLA, "What was the cheapest close?", "close", "min"),
    (TESLA, "Tell me the mean opening price.", "open", "mean"),
    (TESLA, "What was the peak volume?", "volume", "max"),
    (TESLA, "Add up the closing prices.", "close", "sum"),
    (OLD_APPLE, "What was the median price?", "AAPL_y", "median"),
]


def truth(path, column, operation):
    with path.open(newline="") as file:
        return OPERATIONS[operation]([float(row[column].replace(",", "")) for row in csv.DictReader(file)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--practice", action="store_true")
    options = add_arguments(parser)

    def attempt(case):
        name, question, column, operation = case
        path = options.data / "prices" / name
        agent = Agent(options.model, tables(path), limits=Limits(steps=6), store=options.store)
        result = agent.run(question)
        is_right = states(result.answer, truth(path, column, operation))
        return result, {"right": result.ok and is_right, "wrong but ok": result.ok and not is_right}

    results(PRACTICE if options.practice else QUESTIONS, attempt, options)


if __name__ == "__main__":
    main()
