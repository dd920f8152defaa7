"""Fetch prices over HTTP, test them, and write a report with a chart, healing faults on the way.

python examples/market_report                    no fault, so no model call
python examples/market_report --rate-limit       the runtime waits and retries
python examples/market_report --rename PX_LAST   the critic must find the new column
python examples/market_report --empty            the critic must fetch again
python examples/market_report --invalid-symbol   the critic must stop or ask
python examples/market_report --prices FILE --column NAME --symbol NAME
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from console import flags, watch

from market_report.agent import TASK, build_agent
from market_report.server import Feed, made_up_prices, renamed, serving

parser = flags(__doc__)
parser.add_argument("--prices", type=Path, help="a CSV file to serve in place of made-up prices")
parser.add_argument("--column", default="close", help="its column of closing prices (default: close)")
parser.add_argument("--symbol", default="DEMO", help="the symbol to serve it under (default: DEMO)")
parser.add_argument("--out", type=Path, default=Path("report"), help="the folder to write to")
parser.add_argument("--rate-limit", action="store_true", help="refuse requests for the first second")
parser.add_argument("--rename", metavar="NAME", help="serve the closing column under this name")
parser.add_argument("--empty", action="store_true", help="send no rows the first time")
parser.add_argument("--invalid-symbol", action="store_true", help="ask for a symbol that is not served")
options = parser.parse_args()

try:
    prices = options.prices.read_text("utf-8-sig") if options.prices else made_up_prices()
    if options.rename:
        prices = renamed(prices, options.column, options.rename)
except (OSError, ValueError) as error:
    parser.error(f"cannot serve those prices: {error}")

feed = Feed({options.symbol: prices}, rate_limit=options.rate_limit, empty=options.empty)
symbol = f"{options.symbol}X" if options.invalid_symbol else options.symbol
with serving(feed) as url:
    agent = build_agent(options.model, url, options.out, options.column)
    result = watch(agent.stream(TASK, inputs={"symbol": symbol}))
if not result.ok:
    sys.exit(1)
print(f"The report is {options.out / 'report.md'}")
