"""The names whose sound no rule of `hybrid.lang.names` can tell from their spelling."""

RESPELT = """
    xavier=javier,savier  xavi=javi,chavi  xiomara=siomara,shiomara  xola=shola,sola
    xicotencatl=jicotencatl,sicotencatl,jicotencal  xicohtencatl=jicotencatl,sicotencatl
    mexia=mejía  texas=tejas,texas  xerez=jerez  xalisco=jalisco  oaxaca=oajaca,guajaca
    roxana=roxana,rosana  uxmal=ushmal,usmal,uxmal  xool=shol  xiu=shiu  xcaret=ishcaret,escaret
    taxco=tasco  axayacatl=ashayacatl,axayacatl  xanath=shanat,sanat

    abraham=abraam,abram,abran  aimee=aimé,eimi  allan=alan  allen=alen  allison=alison
    amy=eimi,ami  angie=anyi  ashley=ashli,achli,ashlei  brian=brayan,brian
    bruce=brus  bryan=brayan  byron=bairon  charlie=charli  charlotte=sharlot,charlot
    dave=deiv  daisy=deisi,daisi  douglas=duglas  dylan=dilan,dailan  eileen=ailín,eilín
    george=yorch,yors  georgina=jeorjina,yoryina  geraldine=yeraldín,jeraldín  gerson=jerson,yerson
    gina=yina,jina  gino=yino  giselle=yisel,jisel  gisselle=yisel,jisel  grace=greis
    hans=jans  harold=jarol,arol  harry=jarri  heidi=jeidi,eidi  heidy=jeidi,eidi  heydi=jeidi,eidi
    helen=jelen,elen  henry=jenri,enri  ian=ian,yan  isaac=isaac,isac,isá  jade=jade,yeid
    jair=yair,jair  jahir=yair,jair  jake=yeik  james=james,yeims  jane=yein  jared=yared,jared
    jason=yeison,jasón  jazmin=jazmín,yazmín  jean=yan,yin  jim=yim  joe=you,yo  joel=joel,yoel
    jones=yons  jordan=jordán,yordan  jordi=yordi,jordi  joshua=yoshua,yosua  joyce=yois
    jr=yúnior  judith=judit,yudit  julie=yuli  junior=yúnior,junior  kate=keit  lee=lee,li
    leslie=lesli  louis=luis,luí  madeleine=madelein,madelén  melanie=mélani  michael=maicol,micael
    michel=michel,mishel  michele=michel,mishel  mike=maik  natalie=nátali  nicole=nicol
    paul=paul,pol  peter=píter  rachel=reichel,raquel  richard=richar,richard  roger=royer,rojer
    roosevelt=rúsvel,rósvel  ryan=rayan  scarlett=escarlet  sean=sean,shon  stefanie=estéfani
    stephen=estiven,estefen  steve=estiv,stiv  steven=estiven,stiven  tyler=tailer
    valerie=váleri  giuseppe=yusepe  joao=yoao,joao

    brown=braun  collins=colins  green=grin  jasso=jaso  keller=keler  miller=miler
    muller=miuler,muler  müller=miuler,muler  taylor=teilor,tailor  white=guait  wright=rait
    young=yong  google=gúgol  office=ofis  home=joum,jom  marketing=márketin
    pizza=pitsa,pisa,piksa  whatsapp=guatsap,guasap

    fco=francisco  gpe=guadalupe  fdez=fernández  glez=gonzález  hdez=hernández  hdz=hernández
    gtez=gutiérrez  mtez=martínez  mtz=martínez  rdz=rodríguez
"""
"""Each name with its respellings in Spanish, the likeliest first."""

OFTEN_UNMARKED = """
    acuña aguiñaga argüelles argüello avendaño aviña agüero bañuelos baños bolaños briceño briseño
    burgueño caamaño cabañas cañedo cariño carreño castañeda castaño castañón cedeño ceseña
    coutiño dueñas escareño españa estupiñán gamiño garduño gudiño güemes güereña güero
    güera güitrón ibáñez íñigo íñiguez larrañaga liñán londoño magaña marañón muciño muñiz muñoz
    montañez nuño núñez ocaña oñate ordóñez orduña orduño ortuño patiño peñafiel peñaloza
    peñaranda peñuelas piñeiro piñón quiñones quiñónez saldaña santibáñez sigüenza tiscareño
    treviño umaña ureña vicuña villafaña villaseñor yáñez zermeño zúñiga
    begoña iñaki señor señora señorita cuñado cuñada compañero compañera compañía diseño
"""
"""Words that are still meant when they are typed with n for ñ, or u for ü."""

SOMETIMES_UNMARKED = """
    campaña caña cañas doña fariña mariño montaña montaño niña niño peña peñas piña toña toño viña
    viñas
"""
"""The same, but without its mark each is another word or name."""

SOMETIMES_SPELT = "ado aig ceo ia it ong qa sa ti ups"
"""Acronyms that could be read as words."""

_LETTER_NAMES = (
    "a,be,ce,de,e,efe,ge,hache,i,jota,ka,ele,eme,ene,eñe,o,pe,cu,erre,ese,te,u,ve,doble u,equis,"
    "ye,zeta"
)
ALPHABET = dict(zip("abcdefghijklmnñopqrstuvwxyz", _LETTER_NAMES.split(","), strict=True))
OTHER_ALPHABET = ALPHABET | {"r": "ere", "v": "uve", "w": "doble ve", "y": "i griega"}
