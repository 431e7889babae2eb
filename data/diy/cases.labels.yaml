category: [tools, materials, how_to, repairs, safety, competitors, off_topic]
split: [dev, test]
