"""Goals for the embedded model. They were written before its prompts, which were tuned on other goals."""

FILES = {
    "lease.txt": "Flat 4B, Harbour Street\nMonthly rent: 925\nDeposit: 1850\nLandlord: Ines Okafor\n",
    "gym.json": '{"name": "Ironworks", "members": 340, "monthly_fee": 29, "lockers": 120}\n',
    "parcels.csv": "parcel,weight_kg,fee\nA1,4,11\nB2,9,18\nC3,2,7\nD4,13,26\n",
    "east_depot.txt": "The east depot shipped 1460 crates in June.\n",
    "west_depot.txt": "The west depot shipped 1725 crates in June.\n",
    "printer.json": '{\n  "model": "LX-40",\n  "pages_per_minute": 32,\n  "tray_capacity": 250\n}\n',
    "wages.csv": "employee,hours,rate\nTomas,30,21\nYuki,38,24\nAmara,25,19\n",
    "trip/outbound.txt": "Route: Porto to Madrid\nDistance: 562 km\nTolls: 31 euros\n",
    "trip/return.txt": "Route: Madrid to Porto via Vigo\nDistance: 741 km\nTolls: 44 euros\n",
    "rain.txt": "18\n42\n7\n33\n",
}

# Each goal, and the number or word that its answer must hold.
GOALS = [
    ("What is 348 times 27?", 9396),
    ("A theatre has 26 rows of 18 seats, and 59 seats are broken. How many seats can be used?", 409),
    ("What is 35% of 1260?", 441),
    ("Nine friends share a bill of 423 dollars equally. How much does each pay?", 47),
    ("Who is the landlord in lease.txt?", "Okafor"),
    ("How many lockers are there according to gym.json?", 120),
    ("Using lease.txt, how much rent is paid over 12 months?", 11100),
    ("Add up the fee column of parcels.csv.", 62),
    ("How many crates did east_depot.txt and west_depot.txt report altogether?", 3185),
    ("How much longer is the distance in trip/return.txt than in trip/outbound.txt?", 179),
    ("Subtract 1987 from 5203.", 3216),
    ("A bicycle costs 640 euros and its price goes up by 5%. What is the new price?", 672),
    ("A tap fills 14 litres a minute. How many minutes does it take to fill 602 litres?", 43),
    ("Lena buys 7 stamps at 3 dollars each and 4 envelopes at 2 dollars each. What does she spend?", 29),
    ("What is Yuki's rate in wages.csv?", 24),
    ("According to printer.json, how many pages does the printer print in 15 minutes?", 480),
    ("Which depot shipped more crates? See east_depot.txt and west_depot.txt.", "west"),
    ("What is the mean of the numbers in rain.txt?", 25),
    ("What do the tolls in trip/outbound.txt and trip/return.txt come to?", 75),
    ("From gym.json, work out the gym's monthly income from its members' fees.", 9860),
]
