# The nouns that a phrase may use. After a change, run `aga train words --out models`.

# Each noun with its other names. Regular plurals are understood.
nouns:
  # Kitchen
  mug: coffee mug, coffee cup
  cup: teacup, beaker
  paper cup: plastic cup, disposable cup
  drinking glass: glass, tumbler
  wine glass: goblet
  bowl:
  plate: dish, saucer
  tray:
  bottle:
  water bottle: water
  wine bottle: beer bottle
  spray bottle:
  shampoo bottle: shampoo, lotion, conditioner
  sauce bottle: mustard bottle, mustard, ketchup, ketchup bottle
  detergent bottle: detergent, bleach, cleaner
  pill bottle: medicine bottle
  thermos: flask
  jar:
  can: tin can, soup can, food can
  soda can: beer can, drink can
  tin: canister, cookie tin, biscuit tin
  box: cardboard box, parcel
  cereal box: cereal, food box, cracker box
  milk carton: carton, juice carton, milk, juice
  tissue box: tissues
  lunch box: lunchbox, food container, plastic container, tub
  snack bag: chips, crisps, packet, pouch
  jug: pitcher
  teapot:
  kettle:
  pot: saucepan, cooking pot
  pan: frying pan, skillet
  colander: sieve, strainer
  cutting board: chopping board
  fork:
  knife:
  spoon: teaspoon
  ladle:
  spatula:
  whisk:
  tongs:
  chopsticks: chopstick
  peeler:
  grater:
  can opener: bottle opener, corkscrew
  rolling pin:
  salt shaker: shaker, pepper mill
  bottle cap:
  funnel:
  sponge:
  toaster:
  microwave:
  blender:
  coffee maker: coffee machine
  refrigerator: fridge
  sink:
  tap: faucet
  # Food
  apple:
  banana:
  orange fruit: orange, tangerine, mandarin
  lemon:
  lime:
  pear:
  peach: nectarine
  plum:
  strawberry:
  grapes: grape
  kiwi:
  mango:
  pineapple:
  melon: watermelon
  avocado:
  tomato:
  potato:
  onion:
  garlic:
  carrot:
  cucumber: zucchini, courgette
  bell pepper: pepper
  broccoli:
  lettuce: cabbage
  mushroom:
  corn:
  egg:
  bread: loaf, bun
  sandwich: burger
  pizza:
  cake: muffin, cupcake
  doughnut: donut
  cookie: biscuit
  cheese:
  chocolate bar: chocolate, candy bar
  # Workshop
  screwdriver:
  hammer: mallet
  wrench: spanner, adjustable wrench
  pliers: wire cutters
  drill: power drill, cordless drill
  drill bit:
  saw: hacksaw, handsaw
  chisel:
  hex key: allen key
  clamp:
  vise: vice
  tape measure: measuring tape
  spirit level:
  caliper: calipers
  utility knife: box cutter, cutter
  soldering iron:
  glue gun:
  multimeter:
  axe: hatchet
  shovel: spade, trowel
  paintbrush: paint brush
  paint roller:
  toolbox: tool box
  screw:
  bolt:
  nut: hex nut
  nail:
  washer:
  coil spring: spring
  gear: cog
  bearing: ball bearing
  bracket:
  hinge:
  hook:
  pipe:
  valve:
  hose:
  chain:
  rope: string, twine
  cable: wire, cord
  plug:
  power strip: extension cord
  circuit board: pcb
  motor: electric motor
  battery:
  light bulb: bulb, lightbulb
  flashlight: torch
  padlock: lock
  key:
  tape: duct tape, tape roll, roll of tape
  glue: glue stick, glue bottle
  spray can: aerosol
  helmet: hard hat
  goggles: safety glasses
  glove:
  ladder:
  bucket: pail
  crate:
  barrel:
  brick:
  block: wooden block, cube
  tire: tyre
  fire extinguisher: extinguisher
  traffic cone: cone
  # Office
  book: textbook
  notebook: notepad
  magazine: brochure
  newspaper:
  sheet of paper: document
  envelope:
  folder: binder
  card: credit card, playing cards
  pen:
  pencil:
  marker: highlighter, marker pen
  eraser:
  ruler:
  scissors:
  stapler:
  hole punch:
  paper clip: clip, binder clip
  calculator:
  keyboard:
  computer mouse: mouse
  laptop:
  monitor: television, tv, display
  desktop computer: pc
  tablet:
  mobile phone: smartphone, cell phone, cellphone
  telephone:
  remote control: remote
  game controller: gamepad, controller, joystick
  headphones: headset, earphones
  speaker: loudspeaker
  microphone:
  camera: webcam
  projector:
  printer:
  router:
  charger: power adapter, adapter
  usb stick: flash drive
  disc: cd, dvd
  # Home
  chair:
  stool:
  sofa: couch
  cabinet: cupboard, drawer
  lamp:
  fan:
  clock: alarm clock
  vase:
  candle:
  picture frame: picture, photo
  mirror:
  plant: potted plant, houseplant
  flower:
  flowerpot: flower pot
  watering can:
  basket:
  bin: trash can, wastebasket, dustbin
  pillow: cushion
  blanket:
  towel: napkin, rag
  toilet paper: paper towel, toilet roll
  soap:
  soap dispenser:
  toothbrush:
  toothpaste: tube
  comb:
  brush: hairbrush
  hair dryer: hairdryer
  razor:
  lipstick:
  perfume:
  syringe:
  broom: mop
  dustpan:
  clothes iron: iron
  hanger: coat hanger
  clothespin: clothes peg, peg
  lighter:
  umbrella:
  # Worn and carried
  shoe:
  sneaker: trainer, running shoe
  boot:
  sandal: slipper
  sock:
  hat: cap
  shirt: t shirt, sweater
  jacket: coat
  trousers: jeans, pants
  tie: necktie
  belt:
  eyeglasses: glasses, spectacles, sunglasses
  watch: wristwatch
  wallet:
  coin:
  backpack: rucksack
  handbag: purse
  shopping bag: plastic bag, paper bag
  suitcase: briefcase
  # Play
  ball:
  tennis ball:
  soccer ball: football, basketball
  baseball: softball, golf ball
  racket: racquet, paddle
  baseball bat: bat
  frisbee:
  skateboard:
  bicycle: bike
  dumbbell:
  plush toy: stuffed animal, stuffed toy, plushie, soft toy
  teddy bear: teddy
  doll:
  figurine: action figure, toy animal, statue
  toy car: car, toy truck, truck
  toy airplane: airplane, aeroplane, plane
  robot: toy robot
  rubber duck: duck
  lego: lego brick, building block
  dice: die
  rubiks cube: puzzle cube
  balloon:
  guitar:

# The nouns that also count as one. A name that is only here stands for just those.
kinds:
  mug: cup
  cup: mug, paper cup, drinking glass
  drinking glass: wine glass
  bottle: water bottle, wine bottle, spray bottle, shampoo bottle, sauce bottle, detergent bottle,
    pill bottle, thermos, soap dispenser, glue
  water bottle: bottle, thermos
  can: soda can, tin, spray can
  tin: can
  box: cereal box, milk carton, tissue box, lunch box, toolbox, crate
  package: box, cereal box, milk carton, tissue box, snack bag
  container: lunch box, box, jar, tin, can, bucket, crate, basket, bin, bowl
  pot: flowerpot, teapot
  cutlery: fork, knife, spoon
  knife: utility knife
  fruit: apple, banana, orange fruit, lemon, lime, pear, peach, plum, strawberry, grapes, kiwi, mango,
    pineapple, melon
  vegetable: tomato, potato, onion, garlic, carrot, cucumber, bell pepper, broccoli, lettuce, corn
  tool: screwdriver, hammer, wrench, pliers, drill, saw, chisel, hex key, clamp, tape measure, caliper,
    utility knife, soldering iron, glue gun, axe, shovel, scissors
  brush: paintbrush, toothbrush
  block: brick, lego
  book: notebook, magazine
  magazine: book, newspaper
  pen: marker
  phone: mobile phone, telephone
  computer: laptop, desktop computer
  bag: backpack, handbag, shopping bag, snack bag
  shoe: sneaker, boot, sandal
  sneaker: shoe
  ball: tennis ball, soccer ball, baseball
  plush toy: teddy bear, doll
  toy: plush toy, teddy bear, doll, figurine, toy car, toy airplane, robot, rubber duck, lego, rubiks cube

# What else a mask may show. These only compete with the nouns.
others: table, floor, wall, door, window, shelf, shadow, blur, fabric, poster, label, logo, hand, arm, person,
  face, dog, cat, bird, fish, insect, animal, tree, grass, rock, building, vehicle, machine
