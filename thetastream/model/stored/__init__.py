"""A model as bytes: MessagePack and JSON, which can never run as code."""
