"""`ronic report`: turns folders of results into a page, figures and tables."""
