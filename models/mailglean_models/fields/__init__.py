"""The facts in a mail: amounts, dates, reference numbers and places."""
