"""The locator of Ben Jemaa and Hammami: the palm from the hand's outline on a plain dark background."""
