"""What only a gateway knows of a seat: picks that were refused, and streams that it closed."""
