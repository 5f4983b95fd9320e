"""`make test` puts this on the path of every Python that it starts.

Imports and compilers make millions of objects that last, which Python would search for garbage
again and again. That is a fifth of the time that it takes to import the trainer.
"""

import gc

gc.set_threshold(100_000)
