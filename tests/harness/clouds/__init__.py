"""Every kind of store behind one interface, and strict mocks of Google and Azure."""
