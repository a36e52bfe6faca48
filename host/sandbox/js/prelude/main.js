// The prelude's entry. It is evaluated once, and every run starts from a snapshot of what it leaves.

import "./globals.js";
