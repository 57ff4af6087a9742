//! The headers that HR tools give their columns.

use sheet::{Column, Form, Layout, PersonColumns};

/// Each field with its other headers, in lower case and without spaces or punctuation. They are
/// those of Workday, BambooHR, Personio, Entra, Google Workspace, ERPNext and WP-ERP, in English
/// and German.
#[rustfmt::skip]
const COLUMNS: &[Column] = &[
    Column { field: "employeeNumber", aliases: &[
        "employeeid", "emplno", "employeeno", "employeenr", "employeenum", "employeecode",
        "workerid", "workernumber", "empid", "emplid", "empno", "empcode", "staffid", "staffnumber",
        "staffno", "personnelnumber", "personnelno", "personalnummer", "personalnr", "persnr",
        "mitarbeiternummer", "mitarbeiterid", "payrollnumber", "payrollid", "associateid",
        "badgeid", "badgenumber", "badgeno",
    ] },
    Column { field: "firstName", aliases: &[
        "first", "givenname", "legalfirstname", "firstnamelegal", "legalnamefirstname",
        "firstnamegivenname", "employeefirstname", "forename", "vorname", "vornamebürgerlich",
        "preferredfirstname", "firstnamepreferred", "preferrednamefirstname",
    ] },
    Column { field: "lastName", aliases: &[
        "last", "surname", "familyname", "legallastname", "lastnamelegal", "legalnamelastname",
        "lastnamesurname", "employeelastname", "nachname", "nachnamebürgerlich", "familienname",
        "preferredlastname", "lastnamepreferred", "preferrednamelastname",
    ] },
    Column { field: "fullName", aliases: &[
        "employeename", "legalname", "fulllegalname", "workername", "staffname", "name", "worker",
        "displayname", "namedisplayname", "lastnamefirstname", "firstnamelastname", "employee",
        "mitarbeiter", "preferredname",
    ] },
    Column { field: "email", aliases: &[
        "workemail", "workemailaddress", "emailwork", "primaryworkemail", "emailprimarywork",
        "companyemail", "businessemail", "corporateemail", "officeemail", "officialemail",
        "emailgeschäftlich", "email", "emailaddress", "primaryemail", "employeeemail", "useremail",
        "mail", "emailadresse", "emailid",
    ] },
    Column { field: "signInName", aliases: &[
        "userprincipalname", "usernameuserprincipalname", "upn",
    ] },
    Column { field: "personalEmail", aliases: &[
        "personalemailaddress", "emailpersonal", "homeemail", "emailhome", "primaryhomeemail",
        "emailprimaryhome", "privateemail", "emailprivate", "emailprivat", "homesecondaryemail",
    ] },
    Column { field: "jobTitle", aliases: &[
        "designation", "businesstitle", "employeetitle", "jobtitlejobtitle", "positiontitle",
        "jobposition", "position", "title", "jobprofile", "jobrole", "stellenbezeichnung",
        "jobtitel", "funktion",
    ] },
    Column { field: "department", aliases: &[
        "departmentname", "departmentdepartment", "dept", "abteilung", "supervisoryorganization",
    ] },
    Column { field: "managerId", aliases: &["manager", "reportsto"] },
    Column { field: "supervisor", aliases: &[
        "manageremployeeid", "managernumber", "managerno", "manageremail", "manageremailaddress",
        "manageremailid", "supervisoremail", "managerupn", "manageruserprincipalname",
        "supervisorid", "supervisorno", "supervisor", "reportingmanager", "reportingto",
        "linemanager", "directmanager", "workersmanager", "managername", "managerdisplayname",
        "supervisorname", "vorgesetzter", "vorgesetzte", "führungskraft", "reportstoemail",
        "linemanageremail", "reportstoid", "linemanagerid",
    ] },
    Column { field: "managerFirstName", aliases: &[
        "managersfirstname", "managergivenname", "supervisorfirstname", "reportstofirstname",
        "linemanagerfirstname", "vorgesetztervorname", "vornamevorgesetzter", "managerfirst",
        "supervisorfirst", "reportstofirst", "linemanagerfirst",
    ] },
    Column { field: "managerLastName", aliases: &[
        "managerslastname", "managersurname", "managerfamilyname", "supervisorlastname",
        "reportstolastname", "linemanagerlastname", "vorgesetzternachname", "nachnamevorgesetzter",
        "managerlast", "supervisorlast", "reportstolast", "linemanagerlast",
    ] },
    Column { field: "startDate", aliases: &[
        "dateofjoining", "hiredate", "doh", "dateofhire", "hiringdate", "datehired", "datejoining",
        "joiningdate", "joindate", "datejoined", "doj", "employeehiredate", "employmentstartdate",
        "eintrittsdatum", "eintritt", "anstelldatum", "einstellungsdatum", "originalhiredate",
        "employmentstart", "employmentdatesstart", "datesstart",
    ] },
    Column { field: "lastDay", aliases: &[
        "enddate", "relievingdate", "terminationdate", "dateoftermination", "termdate",
        "leavingdate", "dateofleaving", "exitdate", "separationdate", "employmentenddate",
        "endemploymentdate", "employeeleavedatetime", "lastdayofwork", "lastworkingday",
        "lastdayworked", "austrittsdatum", "austritt", "employmentend", "employmentdatesend",
        "datesend",
    ] },
    Column { field: "contractEnd", aliases: &[
        "contractenddate", "contractends", "endofcontract", "contractexpiry", "contractexpirydate",
        "contractuntil", "fixedtermend", "fixedtermenddate", "vertragsende", "befristetbis",
        "befristungsende",
    ] },
    Column { field: "effectiveOn", aliases: &[
        "effectivedate", "effectivefrom", "dateeffective", "changeeffectivedate",
        "effectivestartdate", "effdt", "effdate", "effective", "validfrom", "gültigab", "gueltigab",
        "wirksamab",
    ] },
    Column { field: "status", aliases: &[
        "employeestatus", "workerstatus", "employmentstatus", "mitarbeiterstatus",
    ] },
    Column { field: "onLeave", aliases: &["isonleave", "leaveofabsence", "onleaveofabsence"] },
    Column { field: "fixedTerm", aliases: &[] },
    Column { field: "neverStarted", aliases: &[] },
    Column { field: "startedEarly", aliases: &[] },
];

/// The columns that name a manager.
pub const MANAGER: PersonColumns = PersonColumns {
    name: "manager",
    fields: &["managerId", "supervisor"],
    pair: ["managerFirstName", "managerLastName"],
    header_words: &[
        "manager",
        "mgr",
        "supervisor",
        "report",
        "boss",
        "lead",
        "vorgesetzt",
    ],
};

pub const FORM: Form = Form {
    layout: Layout {
        columns: COLUMNS,
        keys: &["employeeNumber", "email", "signInName"],
        dates: &["startDate", "lastDay", "contractEnd", "effectiveOn"],
    },
    groups: &[
        ("email", &["email", "signInName"]),
        ("manager", MANAGER.fields),
        ("lastDay", &["lastDay", "contractEnd"]),
    ],
    contextual_headers: &[["name", "vorname", "nachname"]],
    has_custom_fields: true,
};
