"""The one migration. Only this package knows the formats of earlier releases."""
