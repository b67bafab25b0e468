version: 1
campaign: two-hives
human: mira
timezone: Europe/Zagreb
types:
  item: { folder: items }
  party: { folder: party }
relations: [located_in]
