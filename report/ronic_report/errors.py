"""The error that is the user's to mend."""


class Refusal(Exception):
    """Its text is the whole message, and names the file and line where there is one."""
