"""The Thunderbird extension's other half: its native-messaging host, and installing both."""
