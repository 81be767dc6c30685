"""Text → expression graph → fast function with exact derivatives. Nothing here runs text as code."""
