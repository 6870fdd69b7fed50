"""`ronic report`: turns the simulator's results folders into a page, figures and tables."""
