"""A module for each family of Functions, with their references and cases. Every module here is found by itself."""
