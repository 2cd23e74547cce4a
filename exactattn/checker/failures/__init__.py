"""Why the kernel refuses a certificate. Each failure is a `Rejected`, and says its own reason."""
