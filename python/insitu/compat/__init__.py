"""Drop-ins for other libraries' calls, a module for each. docs/python.md lists the differences."""
