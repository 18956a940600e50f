import pytest

from tests.tui.review.shop import CART, CHANGED_CART, hand_over


@pytest.fixture
def shop(repo):
    """`t` waits for a sign-off. It has changed lines 5 and 30 of cart.py, and added tax.py."""
    repo.configure(completion={"requires_human": True})
    repo.write("cart.py", CART)
    repo.commit()
    repo.task(done=2)
    repo.write("cart.py", CHANGED_CART)
    repo.write("tax.py", "def tax(price):\n    print('DEBUG')\n    return price * 0.2\n")
    hand_over(repo)
    return repo
