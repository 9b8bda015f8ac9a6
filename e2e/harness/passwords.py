"""One password, hashed by openssl and libc in each way that nginx takes."""

import base64

PASSWORD = "open:sé"
HASHES = {
    "apr1": "$apr1$Xy3.abcd$1nJJqL7XTWFfJ9oo4/8tf0",
    "md5": "$1$saltsalt$wDaUusmJyjimuFYW8ZXj70",
    "bcrypt2y": "$2y$04$abcdefghijklmnopqrstuuDlIG7N4JvHHsNTUfRWIFQ1sCRNdb.vG",
    "bcrypt2a": "$2a$04$abcdefghijklmnopqrstuuDlIG7N4JvHHsNTUfRWIFQ1sCRNdb.vG",
    "bcrypt2b": "$2b$05$abcdefghijklmnopqrstuuxuSmB7ZXJgg.m7wBiw1HMOqDPRNxU6u",
    "sha256": "$5$pepper$ZTjDsrqWQ3DO.gtM5y71CuaieLjsBVgaCX1S6hfeZgD",
    "sha512": "$6$rounds=1000$pepper$ceFY6BZJhbzCpQsq/R.WhXqcTmRwcktKPyfBRZ"
    "c7YO0fqsVB4bOKsjkwf8PY0x188QifUoKKK7GuYsySVpgIT1",
    "yescrypt": "$y$j75$abcdefgh$sP1jLAVd8L3I6xMFbRi8GQEgBTd2HTWgEpzgFAT/im5",
    "des": "ab57bKbunGgJE",
    "sha": "{SHA}M2MskA/bT0+uo2rtg2qqQnhU4ic=",
    "ssha": "{SSHA}eLDqtdYMLjQAwkhaoHScy7Mz2HZzYWx0",
}


def login(user, password=PASSWORD):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}
