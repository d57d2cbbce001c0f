"""What the rules for names need to know about Spanish. Whatever is looked up has no accents."""


def _pairs(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


TITLES = _pairs("""
    dr=doctor dra=doctora lic=licenciado lcdo=licenciado licda=licenciada lcda=licenciada
    ing=ingeniero inga=ingeniera arq=arquitecto sr=señor sra=señora srta=señorita srita=señorita
    mtro=maestro mtra=maestra prof=profesor profr=profesor profa=profesora profra=profesora
    cp=contador cont=contador dna=doña pbro=padre hno=hermano hna=hermana psic=psicólogo
    mr=míster mrs=misis
""")
FEMININE = _pairs("""
    licenciado=licenciada ingeniero=ingeniera arquitecto=arquitecta contador=contadora
    psicólogo=psicóloga
""")
"""Titles whose abbreviation serves for both sexes."""
SPOKEN_TITLES = frozenset("""
    doctor doctora doc licenciado licenciada ingeniero ingeniera inge arquitecto arquitecta senor
    senora senorita maestro maestra profesor profesora profe contador contadora psicologo psicologa
    abogado abogada don dona padre hermano hermana tio tia primo prima abuelo abuela abuelito
    abuelita compadre comadre miss mister misis
""".split())  # fmt: skip

ABBREVIATIONS = _pairs("""
    ma=maría fco=francisco fca=francisca gpe=guadalupe gmo=guillermo fdo=fernando edo=eduardo
    ant=antonio hdez=hernández hdz=hernández fdez=fernández fdz=fernández glez=gonzález
    glz=gonzález gzz=gonzález mtz=martínez mtnez=martínez rdz=rodríguez rdgz=rodríguez
    rguez=rodríguez rdguez=rodríguez gtz=gutiérrez gtez=gutiérrez rmz=ramírez schz=sánchez
    vzqz=vázquez lpz=lópez jr=júnior vda=viuda sta=santa sto=santo depto=departamento
    dpto=departamento admon=administración gral=general hnos=hermanos cia=compañía
""")

PLACES = frozenset("casa oficina trabajo celular cel telefono".split())
RELATIVES = frozenset("""
    mama papa esposa esposo novia novio hijo hija hermano hermana tio tia primo prima abuelo abuela
    amigo amiga jefe jefa secretaria asistente maestro maestra
""".split())  # fmt: skip

PARTICLES = frozenset("de del la las los el y e a o al mi san santa da di van von mc".split())
"""They belong to the word that follows."""

MEN = frozenset("""
    adolfo adrian agustin alberto alejandro alexander alexis alfonso alfredo andres angel antonio
    armando arturo camilo carlos cesar daniel david diego dios eduardo emiliano emilio enrique
    ernesto esteban eugenio felipe fernando francisco gabriel gerardo guillermo gustavo hector hugo
    humberto ignacio ivan jaime javier jesus joaquin jorge jose juan julian julio leonardo luis
    manuel marco mario martin mauricio miguel nicolas octavio omar oscar pablo pedro rafael ramon
    raul rene ricardo roberto rodrigo ruben salvador samuel sebastian sergio tomas vicente victor
""".split())  # fmt: skip
GIVEN_NAMES = MEN.union("""
    adriana alejandra alicia ana andrea angela angeles angelica antonia aurora beatriz belen camila
    carmen carolina catalina cecilia clara claudia concepcion consuelo cristina daniela diana
    dolores edith elena elisa elizabeth emilia esperanza estela esther eugenia fatima fernanda
    gabriela gloria guadalupe ines irene isabel itzel jimena josefina juana julia karen karina karla
    laura leticia lia lilia lorena lourdes lucia luisa luz magdalena marcela margarita maria mariana
    marta martha mercedes michelle monica natalia olivia paola patricia paula paulina pilar raquel
    refugio regina rocio rosa rosario sandra sara silvia socorro sofia soledad susana teresa
    valentina valeria veronica victoria ximena yolanda
""".split())  # fmt: skip
"""Those that often come second, where a surname might be expected."""
SURNAMES = frozenset("""
    aguilar castillo castro cruz diaz flores garcia guzman herrera medina mendoza morales moreno
    munoz ortega ortiz ramos reyes rivera rojas romero ruiz salazar silva soto torres vargas vega
""".split())  # fmt: skip
"""The commonest, besides those that end in -ez."""
