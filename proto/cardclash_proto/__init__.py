"""Card Clash's protobuf messages, generated from the `.proto` files beside them."""
