"""A portal's orders: coins in and out, once each, within the daily cap of its key."""
