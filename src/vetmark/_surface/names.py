from vetmark._untrusted.words import words_of as words_of
