"""The demo's scenario: a small shop, and what its scripted agents are asked to do."""

from spectask_core.storage.fields import Doc
from spectask_tui.demo import login_code
from spectask_tui.demo.task_script import (
    Blocker,
    Criterion,
    EarlyStop,
    Failure,
    Question,
    TaskScript,
)
from spectask_tui.demo.workflow_script import WorkflowScript

PROJECT = {
    "README.md": "# shop\n\nA made-up online shop, for the spectask demo.\n",
    "settings.py": 'CURRENCY = "EUR"\nVERIFY_TLS = True\n',
    "login.py": login_code.BEFORE,
    "checkout/gateway.py": "def charge(order):\n    raise NotImplementedError\n",
}


_EXPORTER = "import csv\n\n\ndef export(orders, file):\n    csv.writer(file).writerows(orders)\n"


def _task(name: str, file: str, *depends: str, criterion: str = "") -> Doc:
    return {
        "name": name,
        "depends": list(depends),
        "files_write": [file],
        "acceptance_criteria": [criterion] if criterion else [],
        "test_commands": [f"test -s {file}"],
    }


_GIFT_CARDS = WorkflowScript(
    "gift-cards",
    "Sell and redeem gift cards",
    "bot-planner",
    minutes_ago=10.5,
    approved_earlier=("architecture", "dev_design"),
    documents={
        "architecture": (
            "# Gift cards: architecture\n\n"
            "A card is a code and a ledger. Its balance is never stored.\n"
        ),
        "dev_design": (
            "# Gift cards: design\n\n"
            "- `ledger(card, amount, order)` is append-only.\n"
            "- Codes are hashed.\n"
        ),
        "plan": (
            "# Gift cards: plan\n\n"
            "Build the ledger first, then selling and redeeming side by side.\n\n"
            "## Decisions\n\n"
            "- A card's balance is the **sum of its ledger**, so a refund is one more row.\n"
            "- Codes have 16 characters, and only their hash is kept.\n"
            "- Cards do not expire.\n\n"
            "## Risks\n\n"
            "Two orders could spend one card at once, so `redeem` locks the card's rows.\n"
        ),
    },
    tasks={
        "T1": _task("Card ledger", "cards/ledger.py"),
        "T2": _task("Sell a card", "cards/sell.py", "T1"),
        "T3": _task("Redeem a card", "cards/redeem.py", "T1"),
        "T4": _task("Balance page", "cards/page.py", "T2", "T3"),
    },
)
_CHECKOUT = WorkflowScript(
    "checkout-v2",
    "Rebuild the checkout as one page",
    "bot-builder",
    minutes_ago=34.5,
    approved_earlier=("architecture", "dev_design", "plan"),
    documents={
        "architecture": "# Checkout: architecture\n\nOne page, backed by one cart model.\n",
        "dev_design": (
            "# Checkout: design\n\nPrices, address and payment are independent parts of the cart.\n"
        ),
        "plan": "# Checkout: plan\n\nThe cart comes first; its three parts follow in parallel.\n",
    },
    tasks={
        "T001": _task("Cart model", "checkout/cart.py"),
        "T002": _task("Price rules", "checkout/prices.py", "T001"),
        "T003": _task("Address form", "checkout/address.py", "T001"),
        "T004": _task(
            "Payment gateway",
            "checkout/gateway.py",
            "T001",
            criterion="A declined card keeps the cart",
        ),
        "T005": _task("Order summary", "checkout/summary.py", "T002", "T003"),
        "T006": _task("Pay button", "checkout/pay.py", "T004"),
        "T007": _task("Receipt mail", "checkout/mail.py", "T005", "T006"),
    },
    code={
        "checkout/gateway.py": (
            "import libpay\n\n\ndef charge(order):\n    return libpay.charge(order.total)\n"
        ),
    },
    stuck_at={"T004": "the sandbox's certificate is rejected"},
    minutes_each=4,
)
WORKFLOWS = (_CHECKOUT, _GIFT_CARDS)

TASKS = (
    TaskScript(
        "csv-export",
        "Export orders as CSV",
        "bot-export",
        minutes_ago=95,
        steps=("Write the exporter", "Add the button"),
        criteria=(Criterion("It writes CSV", "Opened a sample", "grep -n csv.writer export.py"),),
        is_signed_off=True,
        summary="Orders can be exported as CSV. Refunds are not in the file yet.",
        files={"export.py": _EXPORTER},
    ),
    TaskScript(
        "migrate-orders",
        "Move orders to the new schema",
        "bot-data",
        minutes_ago=48,
        steps=(
            "Write the migration",
            "Rehearse on a copy",
            "Run it on staging",
            "Drop the old table",
        ),
        criteria=(Criterion("Row counts match", "48,112 before and after"),),
        problems={
            "3": Blocker("staging", "Needs your go-ahead to lock the orders table for a minute")
        },
    ),
    TaskScript(
        "order-mail",
        "Mail a receipt for each order",
        "bot-mail",
        minutes_ago=30,
        steps=("Write the template", "Send it after payment"),
        criteria=(Criterion("A paid order sends one mail", "Counted in the outbox"),),
        problems={"2": EarlyStop("Shall I go on and send it?")},
    ),
    TaskScript(
        "image-resize",
        "Resize product images on upload",
        "bot-media",
        minutes_ago=20,
        steps=("Choose the sizes", "Resize on upload", "Backfill old images"),
        criteria=(Criterion("No image is over 200 kB", "The largest is 188 kB"),),
        problems={"3": Failure("the image store timed out")},
    ),
    TaskScript(
        "fix-login",
        "Return to the wanted page after login",
        "bot-frontend",
        minutes_ago=11,
        steps=("Keep the wanted page", "Refuse other sites"),
        criteria=(
            Criterion(
                "Keep the wanted page across the login",
                "Returns it unchanged",
                "grep -n 'return wanted' login.py",
            ),
            Criterion(
                "Refuse other sites as a destination",
                "Looks right to me",
                "grep -n urlparse login.py",
            ),
        ),
        asks_to_verify=True,
        summary="After the login, people return to the page that they asked for.",
        files={"login.py": login_code.FIRST_TRY, "tests/test_login.py": login_code.TESTS},
        reworked_files={"login.py": login_code.REWORKED},
        reading=login_code.READING,
    ),
    TaskScript(
        "split-payment",
        "Split an order between two cards",
        "bot-payments",
        minutes_ago=4,
        steps=("Take a second card", "Divide the total", "Show both on the receipt"),
        criteria=(Criterion("The two charges add up to the total", "Tried 1,000 totals"),),
        problems={
            "2": Question(
                "Who pays the odd cent?",
                ("The first card", "The second card", "The shop: round both down"),
            )
        },
    ),
    TaskScript(
        "rate-limiter",
        "Add a rate limiter to the API",
        "bot-backend",
        minutes_ago=12,
        steps=(
            "Measure today's traffic",
            "Write the token bucket",
            "Store buckets in Redis",
            "Wire the middleware",
            "Send Retry-After",
            "Exempt health checks",
            "Load test it",
            "Document the limits",
        ),
        criteria=(Criterion("The 101st call in a minute gets 429", "Load test passed"),),
        minutes_each=5,
    ),
)
