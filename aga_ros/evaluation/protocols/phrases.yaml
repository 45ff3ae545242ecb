# Phrases for frames of osd/ and kitchen/, model-labelled before any answer was seen. A right answer's
# mask holds one of the points, as x and y. A phrase with no point asks for what is not there.

osd/rgb/learn16.jpg:
  the green box: [[322, 325]]
  the red box: [[322, 120]]
  the mug: []
  a blue box: []
osd/rgb/learn27.jpg:
  the largest box: [[355, 265]]
  a yellow box: [[275, 240], [395, 195]]
  bottle: []
  a book: []
osd/rgb/learn39.jpg:
  the nearest cup: [[257, 405]]
  a mug: [[257, 405], [262, 305]]
  the brown tin: [[125, 335]]
  the red mug: []
  screwdriver: []
  banana: []
osd/rgb/learn7.jpg:
  a cereal box: [[250, 222]]
  the smallest box: [[241, 138]]
  bowl: []
  a can: []
osd/rgb/test18.jpg:
  a big yellow box: [[330, 340]]
  the cup: []
  laptop: []
osd/rgb/test32.jpg:
  the white mug: [[335, 315]]
  the yellow can: [[168, 340]]
  a book: []
  the apple: []
osd/rgb/test42.jpg:
  the white bowl: [[292, 365]]
  a cookie tin: [[297, 165]]
  scissors: []
  the green bottle: []
osd/rgb/test54.jpg:
  mug: [[163, 260]]
  the book: [[262, 265]]
  a yellow box: [[355, 235]]
  bowl: []
  the hammer: []
  a shoe: []
osd/rgb/test64.jpg:
  bowl: [[128, 230]]
  the mug: [[297, 365]]
  the largest red box: [[168, 145]]
  a yellow bottle: [[240, 175], [515, 185]]
  the green book: [[355, 275]]
  a milk carton: [[465, 305], [342, 225]]
  the teddy bear: []
  a red bowl: []
  keyboard: []
kitchen/rgb/230.jpg:
  the white mug: [[258, 348]]
  a magazine: [[350, 370], [500, 458], [330, 420]]
  a wooden chair: [[80, 360], [365, 275]]
  the drill: []
  a blue mug: []
  banana: []
kitchen/rgb/330.jpg:
  the nearest cup: [[400, 252]]
  a plastic container: [[555, 275]]
  the purple magazine: [[160, 295], [182, 42]]
  the wine glass: []
  pliers: []
  an orange: []
kitchen/rgb/448.jpg:
  a mug: [[82, 372]]
  the lunch box: [[210, 420]]
  the teapot: []
  a ball: []
