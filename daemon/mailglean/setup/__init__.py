"""Getting mailglean going: accounts, logins, the service, and checks of them all."""
