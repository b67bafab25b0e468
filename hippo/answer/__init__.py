"""From a question to the one fact or sentence that answers it, with no model."""
