"""Whether a player may begin an activity: cooldowns, pauses, capacity and funds."""
