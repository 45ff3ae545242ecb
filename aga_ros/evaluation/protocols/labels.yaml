# The attributes of the test objects, model-labelled from contact sheets before any classifier
# existed. aga_ros/training/data/labels.yaml explains the notation. `textured` is for the rankers.

coil:
  obj001: yellow ?red boxy ?flat paper text textured ?shiny
  obj002: yellow ?green round organic ?shiny
  obj003: yellow plastic ?shiny ?boxy ?textured
  obj004: red round organic shiny
  obj005: white green cylindrical plastic lid text textured ?shiny ?elongated
  obj006: yellow ?green ?orange ?black metal ?plastic shiny wheel textured ?elongated ?flat
  obj007: green ?blue ?grey ?white cylindrical metal shiny text textured ?lid ?elongated
  obj008: green yellow metal ?plastic shiny wheel textured ?elongated ?text
  obj009: white ?grey plastic ?boxy ?lid ?text ?shiny ?textured
  obj010: white ?grey ?red ?green cylindrical ?round hollow ceramic shiny handle ?text ?textured
  obj011: brown round ?cylindrical hollow ceramic ?wood ?shiny handle
  obj012: brown ?orange wood ?cylindrical ?textured
  obj013: white ?blue ?grey plastic lid text ?boxy ?shiny ?elongated textured
  obj014: white ceramic shiny ?legs ?textured
  obj015: yellow ?orange metal ?plastic shiny wheel ?elongated ?flat ?textured
  obj016: white ?pink ?purple ?grey cylindrical hollow ceramic shiny handle textured
  obj017: yellow ?orange plastic ?shiny ?elongated ?legs ?textured
  obj018: grey ?white cylindrical hollow ceramic ?shiny ?text ?textured
  obj019: red ?orange ?boxy metal ?plastic ?shiny wheel ?text ?elongated textured
  obj020: orange ?pink ?brown ceramic ?plastic shiny ?textured
  obj021: brown ?orange ?pink elongated wood handle ?cylindrical
  obj022: white plastic lid text ?elongated ?cylindrical ?boxy ?shiny ?textured
  obj023: red ?pink metal ?plastic shiny wheel ?elongated ?flat ?textured
  obj024: white orange ?red cylindrical plastic lid text textured ?shiny ?elongated
  obj025: pink ?brown cylindrical ?round hollow ceramic ?shiny
  obj026: green ?white ?yellow cylindrical ?plastic ?paper lid text textured ?shiny
  obj027: green ?red metal ?plastic shiny wheel ?elongated ?boxy ?hollow ?textured
  obj028: green plastic shiny ?legs ?round ?textured
  obj029: ?white ?green ?grey ?brown ?yellow cylindrical metal ?paper shiny lid text textured
  obj030: ?white ?brown ?yellow ?round ?hollow ceramic shiny textured
  obj031: white red boxy paper text textured
  obj032: ?white ?pink ?grey ?brown ?yellow cylindrical metal ?paper shiny lid text textured
  obj033: white ?orange plastic lid text ?elongated ?shiny ?textured
  obj034: green round ?flat plastic shiny ?text ?textured
  obj035: white ?grey flat ?round ?hollow ceramic shiny
  obj036: blue plastic shiny ?flat ?handle
  obj037: white ?black ?grey ?boxy ?plastic ?metal ?wheel textured ?shiny
  obj038: red plastic ?hollow ?shiny ?elongated
  obj039: ?red ?orange white boxy metal ?plastic lid text textured ?shiny
  obj040: white ?grey flat ?boxy plastic ?shiny
  obj041: brown ?orange wood ?boxy ?textured
  obj042: blue plastic ?shiny ?elongated ?textured
  obj043: green ?red cylindrical hollow ceramic shiny handle textured
  obj044: ?white ?brown ?yellow elongated hollow plastic handle ?shiny
  obj045: white ?grey cylindrical ?hollow ceramic shiny handle ?text ?textured
  obj046: white red boxy ?flat paper text textured ?shiny
  obj047: orange ?red round ?flat ?hollow plastic shiny
  obj048: white round ceramic shiny ?legs ?text ?textured
  obj049: green ?white cylindrical metal shiny text textured ?lid ?elongated
  obj050: white ?yellow ?blue cylindrical plastic lid ?text ?elongated ?shiny ?textured

photos:
  berry_bowl: white ?black ?blue ?round ?cylindrical hollow ceramic ?paper ?organic text ?shiny
  candle: white brown ?orange cylindrical glass wood lid ?shiny
  colorful_sneaker: white ?purple ?pink ?elongated ?hollow cloth ?plastic
  grey_sloth_plushie: brown ?grey ?pink cloth legs
  monster_toy: red ?yellow cloth legs
  rc_car: red yellow plastic shiny wheel ?round ?text
  robot_toy: white ?black ?blue ?grey plastic shiny wheel ?legs
  shiny_sneaker: white ?blue ?pink ?purple ?elongated ?hollow ?cloth ?plastic shiny
  teapot: brown ?purple round ceramic handle lid ?shiny ?hollow
  wolf_plushie: grey white cloth legs

# "Every fifth class" can count from the first or from the fifth, so both sets are held out.
categories/caltech:
  accordion: ?colour boxy ?metal ?plastic ?wood ?cloth ?shiny ?text
  barrel: ?colour cylindrical ?round wood ?metal ?hollow ?lid
  bass: ?colour elongated organic ?shiny
  brain: ?colour ?round organic ?text
  brontosaurus: ?colour ?elongated ?organic ?plastic legs
  cannon: ?colour ?cylindrical ?elongated metal ?wood wheel ?shiny
  car_side: ?colour elongated ?boxy metal ?glass ?shiny wheel
  chandelier: ?colour metal glass shiny
  cougar_body: ?colour organic legs
  crocodile: ?colour elongated ?flat organic legs
  crocodile_head: ?colour ?elongated organic
  dolphin: ?colour elongated organic ?shiny
  dragonfly: ?colour ?elongated ?flat organic ?legs
  euphonium: ?colour ?hollow metal shiny
  ewer: ?colour ?round ?hollow ?metal ?ceramic ?glass shiny handle ?lid
  garfield: ?colour ?material ?legs
  gerenuk: ?colour organic legs
  headphone: ?colour ?round plastic ?metal ?shiny
  hedgehog: ?colour ?round organic ?legs
  joshua_tree: ?colour organic ?wood
  kangaroo: ?colour organic legs
  leopards: ?colour organic legs
  llama: ?colour organic legs
  mayfly: ?colour ?elongated organic legs
  menorah: ?colour ?flat metal ?shiny
  nautilus: ?colour round organic ?shiny ?hollow
  octopus: ?colour organic ?legs
  pigeon: ?colour organic legs
  pizza: ?colour round flat organic
  rhino: ?colour organic legs
  rooster: ?colour organic legs
  scorpion: ?colour ?flat organic legs
  sea_horse: ?colour ?elongated organic
  starfish: ?colour ?flat organic ?legs
  stegosaurus: ?colour ?elongated ?organic ?plastic legs
  tick: ?colour ?round ?flat organic legs
  trilobite: ?colour ?round ?flat ?organic
  wheelchair: ?colour metal ?cloth ?plastic ?shiny wheel ?handle ?legs
  wild_cat: ?colour organic ?legs

descriptions:
  berry_bowl: white, hollow, ceramic, text
  candle: white, brown, cylindrical, glass, wood, lid
  colorful_sneaker: white, cloth, elongated, not shiny
  grey_sloth_plushie: brown, cloth, legs
  monster_toy: red, cloth, legs
  rc_car: red, yellow, plastic, wheel
  robot_toy: white, black, plastic, shiny, wheel
  shiny_sneaker: white, blue, shiny, elongated
  teapot: brown, round, ceramic, handle, lid
  wolf_plushie: grey, white, cloth, legs

phrases:
  berry_bowl: a white bowl
  candle: a candle
  colorful_sneaker: a white sneaker, not shiny
  grey_sloth_plushie: a brown plush toy
  monster_toy: a red plush toy
  rc_car: a toy car
  robot_toy: a white robot
  shiny_sneaker: a shiny sneaker
  teapot: the brown teapot
  wolf_plushie: a grey plush toy
