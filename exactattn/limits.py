"""The stated limits. docs/files.md lists them; the checker keeps its own."""

DIGITS = 10_000  # of one integer
EXPONENT = 1_000  # of a decimal
WIDTH = 4_096  # any axis of a matrix
HEADS = 1_024
CERTIFIED_HEADS = 512  # H heads are told apart on inputs of 2H tokens, and a certificate holds 1,024
WINDOW = 2**24  # tokens
SEPARATING_TOKENS = 2**16  # of an input that `equiv` looks for
JSON_BYTES = 128 * 2**20
JSON_VALUES = 2**22
LONG_EXPONENTS = 100_000  # numbers in a JSON file whose exponent has three digits or more
NPZ_BYTES = 160 * 2**20  # packed or unpacked
NPZ_FLOATS = 2**24  # of one array; other types count as JSON values
AUDIT_LENGTH = 2**15  # tokens in a probe of a black box
VOCABULARY_ROWS, VOCABULARY_WIDTH = 2**24, 2**15
TEXT_TABLE_BYTES = 2**29  # of a vocabulary in CSV, or of a transcript
TRANSCRIPT_ANSWERS, TRANSCRIPT_ENTRIES = 500_000, 10_000_000  # the latter are of all its tokens together
BITS = 30_000  # of one answer
PARAMETERS = 1_100_000  # of a target; a transcript costs memory for each
